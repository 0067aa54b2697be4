"""All that differs between TensorFlow and JAX. Importing this module loads Keras, quietly."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from tempfile import TemporaryFile
from typing import Any

from okantk.errors import OkantkError


@contextmanager
def _native_stderr_held_back() -> Iterator[None]:
    """Hide what TensorFlow's libraries print as they load, before any log level applies."""
    saved = os.dup(2)
    with TemporaryFile() as held:
        os.dup2(held.fileno(), 2)
        try:
            yield
        except BaseException:
            held.seek(0)
            os.write(saved, held.read())
            raise
        finally:
            os.dup2(saved, 2)
            os.close(saved)


_verbose = os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") == "0"
with nullcontext() if _verbose else _native_stderr_held_back():
    import keras

    NAME: str = keras.backend.backend()
    if NAME == "tensorflow":
        import tensorflow as tf

        tf.get_logger().setLevel("INFO" if _verbose else "ERROR")
        _accelerators = [
            tf.config.experimental.get_device_details(gpu).get("device_name", "GPU")
            for gpu in tf.config.list_physical_devices("GPU")
        ]
        # TensorFloat-32 keeps 10 bits of each factor, which is coarser than our errors.
        tf.config.experimental.enable_tensor_float_32_execution(False)
    elif NAME == "jax":
        import jax

        _accelerators = [d.device_kind for d in jax.devices() if d.platform != "cpu"]
        jax.config.update("jax_default_matmul_precision", "highest")
    else:
        raise OkantkError(f"KERAS_BACKEND is '{NAME}'; okantk runs on 'tensorflow' or 'jax'.")

__all__ = ["float64", "jit", "keras", "pure", "value_and_grad", "values_of"]

ON_CPU = not _accelerators
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def describe_device() -> str:
    """Name the device and the backend in use."""
    return f"{f'CPU, {CORES} cores' if ON_CPU else _accelerators[0]} ({NAME})"


def float64() -> AbstractContextManager[Any]:
    """Return a context, for this thread, in which float64 tensors stay float64."""
    return jax.enable_x64(True) if NAME == "jax" else nullcontext()


def jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function of tensors with XLA, once for each set of shapes."""
    if NAME == "jax":
        return jax.jit(function)
    return tf.function(function, jit_compile=True, autograph=False)


def value_and_grad(function: Callable[..., Any]) -> Callable[..., Any]:
    """Differentiate a scalar function with respect to its first argument, a list of tensors."""
    if NAME == "jax":
        return jax.value_and_grad(function)

    def differentiated(values: Sequence[Any], *others: Any) -> tuple[Any, list[Any]]:
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(values)
            value = function(values, *others)
        gradients = tape.gradient(value, values, unconnected_gradients="zero")
        return value, [tf.convert_to_tensor(gradient) for gradient in gradients]

    return differentiated


def accumulate(step: Callable[[Any, Any], Any], start: Any, inputs: Any) -> Any:
    """Stack the values of `carry = step(carry, row)` over the rows of `inputs`.

    Keras's own scan gives TensorFlow no bound on the loop, which XLA needs to differentiate it.
    """
    if NAME == "jax":
        return jax.lax.scan(lambda carry, row: (step(carry, row),) * 2, start, inputs)[1]
    return tf.scan(step, inputs, start)


def values_of(variables: Sequence[Any]) -> list[Any]:
    """Return the present values of Keras variables, as tensors."""
    return [v.value if NAME == "jax" else tf.convert_to_tensor(v.value) for v in variables]


def pure(function: Callable[..., Any], variables: Sequence[Any]) -> Callable[..., Any]:
    """Return `function` with a new first argument: values that stand in for the `variables`."""

    def with_values(values: Sequence[Any], *arguments: Any) -> Any:
        with keras.StatelessScope(list(zip(variables, values, strict=True))):
            return function(*arguments)

    return with_values


def compile_steps(
    step_loss: Callable[..., Any], variables: Sequence[Any], optimizer: Any, set_rate: bool
) -> Callable[..., Any]:
    """Compile `run(count, rates, *arguments)`, which takes `count` steps and sums their losses.

    Step i minimises `step_loss(i, *arguments)` over the `variables`, at the learning rate
    `rates[i]` if `set_rate`. The whole loop stays on the device.
    """
    gradient = value_and_grad(pure(step_loss, variables))

    def step(index: Any, rates: Any, arguments: Sequence[Any]) -> Any:
        loss, gradients = gradient(values_of(variables), index, *arguments)
        if set_rate:
            optimizer.learning_rate = rates[index]
        optimizer.apply(gradients, variables)
        return loss

    if NAME == "tensorflow":

        def run_in_place(count: Any, rates: Any, *arguments: Any) -> Any:
            return tf.while_loop(
                lambda i, total: i < count,
                lambda i, total: (i + 1, total + step(i, rates, arguments)),
                (0, 0.0),
                parallel_iterations=1,
            )[1]

        return jit(run_in_place)

    state = [*variables, *optimizer.variables]

    @jit
    def run_pure(values: list[Any], count: Any, rates: Any, *arguments: Any) -> Any:
        def body(index: Any, carry: Any) -> Any:
            with keras.StatelessScope(list(zip(state, carry[0], strict=True))) as scope:
                loss = step(index, rates, arguments)
            return [scope.get_current_value(variable) for variable in state], carry[1] + loss

        return jax.lax.fori_loop(0, count, body, (values, 0.0))

    def run(*arguments: Any) -> Any:
        values, total = run_pure(values_of(state), *arguments)
        for variable, value in zip(state, values, strict=True):
            variable.assign(value)
        return total

    return run
