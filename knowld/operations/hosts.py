"""How the hosts' hooks are doing."""

from knowld.operations import Nothing, operation
from knowld.recall.scope import Scope
from knowld.sessions import health as hook_health


@operation
def health(scope: Scope, request: Nothing) -> list[hook_health.HostHealth]:
    return hook_health.of(scope.home).report()
