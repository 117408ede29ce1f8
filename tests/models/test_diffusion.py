"""The noising processes and samplers, against diffusers and against closed forms."""

import itertools

import pytest
import torch
from diffusers import DDIMScheduler, DDPMScheduler, FlowMatchEulerDiscreteScheduler

from neuroplay_models import diffusion
from neuroplay_models.randomness import generator

SCHEDULES = pytest.mark.parametrize(
    ("method", "theirs"), [("ddpm-linear", "linear"), ("ddpm-cosine", "squaredcos_cap_v2")]
)
X = torch.randn(50, 2, generator=generator(0, "x"))


def network(x, t):
    return (x * (1 + t)).sin() + 0.3 * x.flip(1)


def ours(method, steps, fresh=None, bound=1):
    process = diffusion.PROCESSES[method]()

    def denoise(x, level):
        return process.clean(x, network(x, level.t), level).clamp(-bound, bound)

    return diffusion.sample(denoise, process, X, steps, fresh).states[-1]


@SCHEDULES
def test_the_schedule_and_the_noising_agree_with_diffusers(method, theirs):
    scheduler, k = DDPMScheduler(beta_schedule=theirs), torch.arange(1000)
    level = diffusion.PROCESSES[method]().at((k[:, None] + 1) / 1000)
    torch.testing.assert_close(level.signal[:, 0] ** 2, scheduler.alphas_cumprod, rtol=1e-4, atol=0)
    x0, epsilon = torch.randn(2, 1000, 2, generator=generator(0, "pairs"))
    torch.testing.assert_close(
        diffusion.blend(x0, epsilon, level), scheduler.add_noise(x0, epsilon, k), rtol=0, atol=5e-5
    )


@SCHEDULES
def test_both_samplers_agree_with_diffusers(method, theirs):
    ddim, ddpm = (kind(beta_schedule=theirs, timestep_spacing="trailing") for kind in (DDIMScheduler, DDPMScheduler))
    g, same = generator(0, "fresh"), generator(0, "fresh")
    fresh = (torch.randn(X.shape, generator=same) for _ in itertools.count())
    for scheduler, options, noise in (
        (ddim, {"use_clipped_model_output": True}, None),
        (ddpm, {"generator": g}, fresh),
    ):
        scheduler.set_timesteps(10)
        x = X
        for k in scheduler.timesteps:
            x = scheduler.step(network(x, (k + 1) / 1000), k, x, **options).prev_sample
        torch.testing.assert_close(ours(method, 10, noise), x, rtol=0, atol=1e-3)


def test_on_the_straight_path_the_sampler_is_eulers_method_as_in_diffusers():
    scheduler, x = FlowMatchEulerDiscreteScheduler(), X
    scheduler.set_timesteps(sigmas=torch.linspace(1, 0.1, 10).tolist())
    for k in scheduler.timesteps:
        x = scheduler.step(network(x, k / 1000), k, x).prev_sample
    torch.testing.assert_close(ours("flow-matching", 10, bound=100), x, rtol=0, atol=1e-4)


@pytest.mark.parametrize("method", diffusion.PROCESSES)
def test_the_best_denoiser_of_a_gaussian_gives_its_score_and_its_samples(method):
    process, mean, spread = diffusion.PROCESSES[method](), 1.0, 0.5

    def best(x, level):
        variance = (level.signal * spread) ** 2 + level.noise**2
        return mean + level.signal * spread**2 / variance * (x - level.signal * mean)

    level, x = process.at(torch.tensor(0.3)), X.clone().requires_grad_()
    noisy = torch.distributions.Normal(level.signal * mean, torch.hypot(level.signal * spread, level.noise))
    (slope,) = torch.autograd.grad(noisy.log_prob(x).sum(), x)
    torch.testing.assert_close(diffusion.score(X, best(X, level), level), slope, rtol=1e-4, atol=1e-4)

    g = generator(0, "noise")
    noise = (torch.randn(4000, generator=g) for _ in itertools.count())
    for fresh in (None, noise):
        made = diffusion.sample(best, process, next(noise), 200, fresh).states[-1]
        assert (made.mean(), made.std()) == pytest.approx((mean, spread), abs=0.03)
