"""Servers that the tests start on loopback."""

import io
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import boto3
from distributed import Client
from moto.server import ThreadedMotoServer


@contextmanager
def running_cluster(folder, workers):
    """The address of a scheduler on loopback, and its workers' processes."""
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    loopback += ["--scheduler-file", str(folder / "scheduler.json")]
    environment = os.environ | {
        "DASK_TEMPORARY_DIRECTORY": str(folder),
        "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "2s",
    }
    with ExitStack() as processes:

        def start(role, *arguments):
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *loopback, *arguments]
            process = subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)
            processes.enter_context(process)
            processes.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        started = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(workers)]
        with Client(scheduler_file=folder / "scheduler.json", set_as_default=False) as client:
            if workers:
                client.wait_for_workers(workers, timeout=60)
            address = client.scheduler.address
        yield address, started


@contextmanager
def running_bucket():
    """The options that reach s3://data and nothing else, and a function that stores a frame."""
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy-secret"}
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    client = boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1", **keys)

    def put(key, frame):
        frame.write_parquet(content := io.BytesIO())
        client.put_object(Bucket="data", Key=key, Body=content.getvalue())

    try:
        client.create_bucket(Bucket="data")
        place = {"aws_endpoint_url": endpoint, "aws_region": "us-east-1", "allow_http": True}
        yield keys | place, put
    finally:
        server.stop()
