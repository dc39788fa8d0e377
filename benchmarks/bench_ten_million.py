"""The group `scale` at ten million rows, which takes several minutes and 2 GB of disk."""

from benchmarks import bench_scale

HEADER = bench_scale.HEADER


def main():
    bench_scale.main(millions=10)
