"""The `audit` job: where claims contradict each other, the framework or a run."""
