"""Loads the installed Hermes plugin as a Hermes newer than the one on PyPI does, with all its features."""

import importlib.util
import sys
from collections import namedtuple
from types import SimpleNamespace
from unittest import mock

RecallStatus = namedtuple("RecallStatus", "provider_label count glyph", defaults=["*"])


class NewerHermes:
    def __init__(self, project):
        project.cli("init", "hermes")
        self.file = project.machine.home / ".hermes/plugins/knowl/__init__.py"
        self.folder = project.path
        self.hooks, self.tools, self.sections, self.provider = {}, {}, {}, None
        memory = SimpleNamespace(
            MemoryProvider=object, RecallStatus=RecallStatus, is_trivial_prompt=lambda text: text == "hi"
        )
        modules = {
            "agent.memory_provider": memory,
            "agent.runtime_cwd": SimpleNamespace(resolve_agent_cwd=lambda: self.folder),
            "tools.terminal_tool": SimpleNamespace(get_session_cwd=lambda _: None),
            "_knowl_shared": SimpleNamespace(),
        }
        self._modules = mock.patch.dict(sys.modules, modules)

    def __enter__(self):
        self._modules.start()
        self.load("hermes_plugins.knowl")
        return self

    def __exit__(self, *_):
        self._modules.stop()

    def load(self, name):
        spec = importlib.util.spec_from_file_location(name, self.file)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        module.register(self)

    def register_hook(self, name, function):
        assert name not in self.hooks
        self.hooks[name] = function

    def register_tool(self, name, toolset, schema, handler):
        self.tools[name] = SimpleNamespace(schema=schema, call=handler)

    def register_system_prompt_section(self, section, content):
        self.sections[section] = content

    def register_memory_provider(self, provider):
        self.provider = provider

    def fire(self, name, session_id="one", **fields):
        return self.hooks[name](session_id=session_id, task_id="task", **fields)
