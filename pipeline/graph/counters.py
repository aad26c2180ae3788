"""The account of records, kept as Beam metrics."""

from apache_beam.metrics import Metrics, MetricsFilter
from apache_beam.runners.runner import PipelineResult

from conro.pipeline.account import Account
from conro.pipeline.job import Job
from conro.pipeline.state.driver import DriverState

NAMESPACE = "conro"


def count(job: Job, account: Account) -> None:
    DriverState.tell(job, account)
    for name, amount in vars(account).items():
        if amount:
            Metrics.counter(NAMESPACE, name).inc(amount)


def counted(result: PipelineResult) -> Account:
    account = Account()
    for counter in result.metrics().query(MetricsFilter().with_namespace(NAMESPACE))["counters"]:
        if hasattr(account, counter.key.metric.name):
            account.add(Account(**{counter.key.metric.name: counter.result}))
    return account
