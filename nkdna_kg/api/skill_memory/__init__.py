"""Teaching and recalling skills, and the missions that run them."""
