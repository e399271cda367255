"""Where training runs: devices and clusters, on `tf.distribute`."""
