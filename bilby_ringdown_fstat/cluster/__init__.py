"""A study as an HTCondor DAG."""
