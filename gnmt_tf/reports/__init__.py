"""Tables and pictures of results. Nothing here runs a model."""
