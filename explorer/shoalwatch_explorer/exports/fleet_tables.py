"""The tables of what has happened to the cameras and the devices."""

from sqlalchemy import select

from shoalwatch_explorer.exports.paging import Table
from shoalwatch_explorer.filters import Filters
from shoalwatch_sync.master.database import utc_now
from shoalwatch_sync.master.handling import alert_list
from shoalwatch_sync.master.tables import alerts, jobs, losses, outages, set_aside, skipped


def alerts_table(filters: Filters) -> Table:
    query = alert_list(utc_now()).where(*filters.on_rows_of_cameras(alerts, alerts.c.raised))
    return Table(query, list(alerts.c["raised", "device", "id"]))


def outages_table(filters: Filters) -> Table:
    query = select(*outages.c["device", "camera", "start", "end", "cause", "time_in_doubt", "simulated"])
    query = query.where(*filters.on_rows_of_cameras(outages, outages.c.start))
    return Table(query, list(outages.c["start", "device", "id"]))


def skipped_table(filters: Filters) -> Table:
    query = select(*skipped.c["device", "camera", "file", "noticed", "reason", "partly", "mended", "simulated"])
    query = query.where(*filters.on_rows_of_cameras(skipped, skipped.c.noticed))
    return Table(query, list(skipped.c["noticed", "device", "id"]))


def losses_table(_: Filters) -> Table:
    query = select(*losses.c["device", "what", "start", "end", "epoch", "ranges"])
    return Table(query, list(losses.c["device", "id"]))


def jobs_table(_: Filters) -> Table:
    query = select(*jobs.c["path", "analysis", "state", "reason", "attempts", "device", "changed"])
    return Table(query, list(jobs.c["analysis", "path"]))


def set_aside_table(_: Filters) -> Table:
    query = select(*set_aside.c["device", "received", "reason", "digest"])
    return Table(query, list(set_aside.c["received", "device", "digest"]))
