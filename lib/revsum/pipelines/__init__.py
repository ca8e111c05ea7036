"""One module a job: read, transform, write."""
