"""Ways of getting rules out of a network, and the evidence for them."""
