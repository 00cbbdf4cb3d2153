"""PPO compiled whole by JAX, in the manner of PureJaxRL, on a stand-in environment that costs almost nothing."""

import jax
import jax.numpy as jnp
import optax

INPUTS = 14  # as ppo-ffnn:time_inputs=true has on the broker
OPTIMISER = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(3e-4))


def new_network(key):
    sizes = [INPUTS, 64, 64, 1]
    keys = jax.random.split(key, 3)
    return [
        (jax.random.normal(k, (n, m)) / n**0.5, jnp.zeros(m)) for k, n, m in zip(keys, sizes, sizes[1:], strict=False)
    ]


def output(network, inputs):
    *hidden, (head, head_bias) = network
    for weights, bias in hidden:
        inputs = jnp.tanh(inputs @ weights + bias)
    return (inputs @ head + head_bias)[..., 0]


def ppo_loss(networks, inputs, actions, old_log_probability, advantages, returns):
    actor, critic = networks
    ratio = jnp.exp(-0.5 * (actions - output(actor, inputs)) ** 2 - old_log_probability)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    surrogate = jnp.minimum(ratio * advantages, ratio.clip(0.8, 1.2) * advantages)
    return 0.5 * jnp.mean((output(critic, inputs) - returns) ** 2) - surrogate.mean()


def trainer(envs, steps, epochs, minibatch):
    """A function that collects one rollout and updates on it."""

    def collect(actor, state, key):
        def step(state, noise):
            action = output(actor, state) + noise[0]
            next_state = 0.9 * state + (0.01 * action + 0.1 * noise[1])[:, None]
            return next_state, (state, action, -0.5 * noise[0] ** 2, -(action**2))

        return jax.lax.scan(step, state, jax.random.normal(key, (steps, 2, envs)))

    @jax.jit
    def iterate(networks, moments, state, key):
        key, for_noise, for_order = jax.random.split(key, 3)
        state, (inputs, actions, log_probability, rewards) = collect(networks[0], state, for_noise)
        values = output(networks[1], jnp.concatenate([inputs, state[None]]))
        errors = rewards + values[1:] - values[:-1]
        _, advantages = jax.lax.scan(
            lambda later, error: (error + 0.95 * later,) * 2, jnp.zeros(envs), errors, reverse=True
        )
        columns = (inputs, actions, log_probability, advantages, advantages + values[:-1])
        columns = [column.reshape(envs * steps, *column.shape[2:]) for column in columns]

        def update(carried, rows):
            gradient = jax.grad(ppo_loss)(carried[0], *(column[rows] for column in columns))
            changes, moments = OPTIMISER.update(gradient, carried[1])
            return (optax.apply_updates(carried[0], changes), moments), None

        orders = jax.vmap(lambda key: jax.random.permutation(key, envs * steps))(jax.random.split(for_order, epochs))
        (networks, moments), _ = jax.lax.scan(update, (networks, moments), orders.reshape(-1, minibatch))
        return networks, moments, state, key

    networks = [new_network(jax.random.key(seed)) for seed in range(2)]
    carried = [networks, OPTIMISER.init(networks), jnp.zeros((envs, INPUTS)), jax.random.key(2)]

    def once():
        carried[:] = jax.block_until_ready(iterate(*carried))

    return once
