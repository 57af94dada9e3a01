"""Temporal: a workflow for each graph and an activity for each step. Its argument is the address."""

import asyncio
import sys
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from bench.speed import stamps
from bench.speed.graphs import Graph
from bench.speed.peers import host

QUEUE = "speed"
SLOTS = 1000


@activity.defn
async def work(run: str, step: str, seconds: float) -> None:
    await stamps.work_async(run, step, seconds)


@workflow.defn
class Flow:
    @workflow.run
    async def run(self, graph: Graph) -> None:
        await host.flow_async(
            graph,
            lambda step: workflow.execute_activity(
                work, args=[graph.run, step, graph.seconds[step]], start_to_close_timeout=timedelta(minutes=5)
            ),
        )


async def main(address: str) -> None:
    client = await Client.connect(address)
    loop = asyncio.get_running_loop()

    def start(graph: Graph) -> host.Confirm:
        starting = client.start_workflow(Flow.run, graph, id=graph.run, task_queue=QUEUE)
        handle = asyncio.run_coroutine_threadsafe(starting, loop).result()
        return lambda: asyncio.run_coroutine_threadsafe(handle.result(), loop).result()

    async with Worker(
        client,
        task_queue=QUEUE,
        workflows=[Flow],
        activities=[work],
        workflow_runner=UnsandboxedWorkflowRunner(),
        max_concurrent_activities=SLOTS,
        max_eager_activity_reservations_per_workflow_task=SLOTS,
    ):
        await asyncio.to_thread(host.serve, start)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
