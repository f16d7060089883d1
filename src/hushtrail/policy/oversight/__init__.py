"""What depends on a run's past: provenance and live constraints."""
