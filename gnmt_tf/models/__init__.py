"""Networks. Each offers `encode`, one stateless `step`, and a teacher-forced pass."""
