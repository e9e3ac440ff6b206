"""A node's parameters and services, behind its guard."""

from dataclasses import fields, replace
from functools import partial
from typing import Any, Generic, TypeVar

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.lifecycle import LifecycleNode

from evnode.guard import Guard
from evnode.launch_folder import RespawnState
from evnode.parameters import Parameters, constraint
from evstream.errors import InputError

P = TypeVar("P", bound=Parameters)


class ConfiguredNode(LifecycleNode, Generic[P]):
    """`settings` always holds checked values. Those that were set while it ran outlast a respawn."""

    def __init__(self, name: str, kind: type[P]) -> None:
        super().__init__(name)
        self.guard, self.respawn_state = Guard(self.recover), RespawnState(name)
        self.is_configured = False
        self._fields = {own.name: own for own in fields(kind)}
        saved = self.respawn_state.get("parameters", {})
        for own in self._fields.values():
            descriptor = ParameterDescriptor(
                description=own.metadata["description"], additional_constraints=constraint(own), dynamic_typing=True
            )
            value = saved.get(own.name, own.default)
            self.declare_parameter(own.name, value, descriptor, ignore_override=own.name in saved)
        self.settings: P = kind(**{own: self.get_parameter(own).value for own in self._fields})
        self.add_on_set_parameters_callback(self._on_set)
        for service in self.services:
            self.guard_service(service)

    def retune(self, settings: P) -> None:
        """Take changed live parameters, or raise `InputError` to refuse them."""

    def recover(self) -> None:
        """Drop the state that an unexpected error may have left half changed."""

    def guard_service(self, service: Any) -> Any:
        """A request that fails is answered with a refusal. rclpy raises even for an invalid lifecycle transition."""
        service.callback = partial(self._answer, service.srv_name, service.callback)
        return service

    def forget_live_settings(self) -> None:
        """Or a model that has since been deleted would stop every respawn."""
        if saved := self.respawn_state.get("parameters", {}):
            self.get_logger().error(f"after a respawn, {', '.join(saved)} will be as the launch gave it")
            self.respawn_state.put("parameters", {})

    def _answer(self, name: str, callback: Any, request: Any, response: Any) -> Any:
        answers = []
        if not (reason := self.guard.refusal(lambda: answers.append(callback(request, response)))):
            return answers[0]
        self.get_logger().warning(f"{name} refuses a request: {reason}")
        refusal, result = type(response)(), SetParametersResult(successful=False, reason=reason)
        if hasattr(refusal, "message"):
            refusal.message = reason
        elif hasattr(request, "parameters") and hasattr(refusal, "results"):
            refusal.results = [result] * len(request.parameters)
        elif hasattr(request, "parameters"):
            refusal.result = result
        return refusal

    def _on_set(self, parameters: list[Any]) -> Any:
        changes = {parameter.name: parameter.value for parameter in parameters if parameter.name in self._fields}
        reason = self.guard.refusal(self._change, changes) if changes else ""
        return SetParametersResult(successful=not reason, reason=reason)

    def _change(self, changes: dict[str, Any]) -> None:
        settings = replace(self.settings, **changes)
        if self.is_configured:
            if fixed := [name for name in changes if not self._fields[name].metadata["live"]]:
                raise InputError(f"{fixed[0]} can change only while the node is unconfigured")
            self.retune(settings)
        self.settings = settings
        self.respawn_state.put("parameters", self.respawn_state.get("parameters", {}) | changes)
