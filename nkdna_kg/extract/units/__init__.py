"""A network read as units over named binary inputs, and rules made of those inputs."""
