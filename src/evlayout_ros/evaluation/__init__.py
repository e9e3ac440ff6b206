"""Layout labels, and scoring against them."""
