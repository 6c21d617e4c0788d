"""The one place that runs user code: cache, budget, retry, time-out and concurrency."""
