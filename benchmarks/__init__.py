"""Measurements that docs/performance.md reports. Run each as `python -m benchmarks.NAME`."""
