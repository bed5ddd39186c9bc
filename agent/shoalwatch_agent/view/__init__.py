"""The state of the view, and what can be done about it: see docs/view.md."""

from shoalwatch_agent.view.monitor import PERSISTS_S, Sample, UsualView, ViewMonitor, summarise

__all__ = ["PERSISTS_S", "Sample", "UsualView", "ViewMonitor", "summarise"]
