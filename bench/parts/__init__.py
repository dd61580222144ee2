"""One module a part. Each has `run(job)`, which prints its results as lines of JSON."""
