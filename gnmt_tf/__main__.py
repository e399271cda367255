"""`python -m gnmt_tf` is the `gnmt-tf` command."""

from gnmt_tf.cli.main import main

main()
