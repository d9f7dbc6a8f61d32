"""What RealSense software writes: `.bag` and `.db3` recordings, and raw snapshots."""
