"""The input events and the published outputs: their models, limits and parsing."""
