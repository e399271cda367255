"""The `gnmt-tf` command."""
