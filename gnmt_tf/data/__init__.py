"""From pairs to batches: preparation and augmentation. It knows no network."""
