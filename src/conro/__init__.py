"""conro: an insider-threat detector."""
