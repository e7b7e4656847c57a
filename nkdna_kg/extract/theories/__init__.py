"""Rules of the form "M of these N" from threshold units."""
