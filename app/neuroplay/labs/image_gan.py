"""A small deep convolutional GAN."""

from collections.abc import Iterator
from typing import Self

import torch
from pydantic import model_validator
from torch import Tensor

from neuroplay.datasets import images
from neuroplay.kit import diagnoses, games, imaging, likeness, training
from neuroplay.kit.descent import Descent
from neuroplay.kit.diagnoses import Diagnosis, History
from neuroplay.kit.games import GameParams
from neuroplay.kit.hardware import HardwareParams
from neuroplay.kit.imaging import ImageLab
from neuroplay.kit.lab import FeedForward, probe, view
from neuroplay.kit.params import Input, setting, steps
from neuroplay.kit.presets import Claim, Preset
from neuroplay.kit.views.grids import Bars
from neuroplay.kit.views.images import Images, tiles
from neuroplay_models import gan, optimizers
from neuroplay_models.randomness import generator, seeded

MEASURED = 300


class ImageGanParams(GameParams, HardwareParams):
    # fmt: off
    dataset: images.Grey = imaging.dataset()
    conditional: bool = setting(
        True, "Told the class", "Both networks get the class, so that you can ask for one.", group="Model", main=True)
    latent: int = setting(
        24, "Noise size", "The random numbers that the generator starts from.", group="Model", log_from=1, ge=1, le=128)
    filters: int = setting(
        12, "Filters", "The feature maps at 14×14; there are twice as many at 7×7.", group="Model", main=True, ge=2,
        le=64)
    learning_rate: float = games.rate(0.004, "Generator")
    discriminator_rate: float = games.rate(0.002, "Discriminator")
    generator_turns: int = games.turns(1, "Generator")
    discriminator_turns: int = games.turns(1, "Discriminator")
    batch_size: int = setting(
        32, "Batch size", "The real pictures, and the fakes, behind each update.", group="Training", live=True,
        log_from=2, ge=2, le=256)
    schedule: training.Schedule = training.schedule("linear")
    steps: int = steps(2000)
    # fmt: on

    @model_validator(mode="after")
    def check_work(self) -> Self:
        turns = 1 + self.generator_turns + self.discriminator_turns
        training.limit_work(self.steps, (4700 * self.filters**2 + 25_000 * self.filters) * self.batch_size * turns)
        return self


class Walk(Input):
    # fmt: off
    path: int = setting(0, "Path", "Another number gives other ends.", ge=0, le=99)
    label: int = setting(
        2, "Class", "The class of the first row, if the generator is told one.", when={"conditional": [True]}, ge=0,
        le=9)
    # fmt: on


PRESETS = (
    Preset(
        "digits", "Digits on request",
        "Each column is asked for one digit; each row shares its noise, and so its style.",
        {}, Claim(at_least={"modes": 10, "obedience": 0.8}, at_most={"frechet_distance": 4}, tier="slow")),
    Preset(
        "free", "Unconditional", "Without labels it has to discover the ten digits by itself.",
        {"conditional": False, "steps": 3000}, Claim(at_least={"modes": 9}, tier="slow")),
    Preset(
        "collapse", "Collapse", "Against a discriminator that hardly learns, one picture is enough.",
        {"conditional": False, "discriminator_rate": 0.00002, "learning_rate": 0.01, "schedule": "constant",
         "steps": 300},
        Claim(at_most={"diversity": 0.5}, diagnosis="mode-collapse")),
)  # fmt: skip


class ImageGan(ImageLab[ImageGanParams]):
    id = "image-gan"
    title = "GAN for pictures"
    summary = "The same duel with convolutions: noise goes in, and handwriting that nobody wrote comes out."
    chapter = (6, "Generating")
    number = 3
    params_model = ImageGanParams
    presets = PRESETS
    metrics = (likeness.METRICS[0], *games.LOSSES, *likeness.METRICS[1:])
    cover = "fakes"

    def __init__(self, params: ImageGanParams) -> None:
        super().__init__(params, params.dataset)
        classes = len(self.classes) if params.conditional else 0
        with seeded(params.seed, "weights"):
            self.g, self.d = (
                gan.Generator(params.latent, params.filters, classes),
                gan.Discriminator(params.filters, classes),
            )
        self.g_descent, self.d_descent, self.game = (
            Descent(self.g, params),
            Descent(self.d, params),
            gan.GAMES[params.loss],
        )
        self.fixed = torch.randn(MEASURED, params.latent, generator=generator(params.seed, "fixed"))
        self.asked = torch.arange(MEASURED) % len(self.classes)
        self.measure_every = 50

    def state(self) -> dict[str, Tensor]:
        return self.g_descent.state("generator") | self.d_descent.state("discriminator") | {"seen": self.seen}

    def feed_forward(self) -> FeedForward:
        """The generator. A conditional one takes its class as a last column."""

        def draw(noise: Tensor) -> Tensor:
            return self.g.forward(noise[:, : self.params.latent], noise[:, -1].long())

        example = torch.cat([self.fixed, self.asked[:, None][:, : self.params.conditional]], dim=1)[:8]
        return FeedForward(draw, example, "noise", "pictures")

    def advance(self, steps: range) -> None:
        p = self.params
        for step, real, y in self.stream(steps, p.batch_size, self.g_descent, self.d_descent):
            factor, fake = optimizers.factor(p.schedule, step, p.steps), self.attempt(y)
            for turn in range(p.discriminator_turns):
                fake = self.attempt(y) if turn else fake
                loss = self.discriminator_loss(real, fake.detach(), y)
                self.d_descent.step(loss, factor * p.discriminator_rate, beta1=0.5)
            for turn in range(p.generator_turns):
                fake = self.attempt(y) if turn else fake  # the first turn reuses the discriminator's last fakes
                self.g_descent.step(self.game.generator(self.score(fake, y)), factor * p.learning_rate, beta1=0.5)

    def attempt(self, y: Tensor) -> Tensor:
        with self.g_descent.casting():
            return self.g.forward(torch.randn(len(y), self.params.latent, device=y.device), y).float()

    def score(self, x: Tensor, y: Tensor) -> Tensor:
        with self.d_descent.casting():
            return self.d.forward(x, y).float()

    def discriminator_loss(self, real: Tensor, fake: Tensor, y: Tensor) -> Tensor:
        loss = self.game.discriminator(*self.score(torch.cat([real, fake]), y.repeat(2)).chunk(2))
        if self.params.loss != "wgan-gp":
            return loss
        mix = torch.rand(len(y), 1, 1, 1, device=y.device)
        return loss + self.params.penalty * gan.gradient_penalty(lambda x: self.d(x, y), real, fake, mix)

    @torch.no_grad()
    def forge(self, z: Tensor, y: Tensor) -> Tensor:
        pictures: Tensor = self.g(z, y).nan_to_num()
        return pictures

    @torch.no_grad()
    def measure(self) -> dict[str, float]:
        real, y = self.val.batch(slice(imaging.SAMPLE))
        fake = self.forge(self.fixed, self.asked)
        real_scores, fake_scores = self.d(real[:100], y[:100]), self.d(fake[:100], self.asked[:100])
        return likeness.judge(self.dataset, fake, real, self.asked if self.params.conditional else None) | {
            "generator_loss": float(self.game.generator(fake_scores)),
            "discriminator_loss": float(self.game.discriminator(real_scores, fake_scores)),
        }

    @view("Fakes", "stage", 1.7)
    def fakes(self) -> Images:
        """Always from the same noise, so that you see each one take shape."""
        z = self.fixed[:7].repeat_interleave(10, dim=0) if self.params.conditional else self.fixed[:70]
        return Images(
            description="Seventy generated pictures.", groups=[tiles("", self.forge(z, self.asked[:70]), across=10)]
        )

    @view("The discriminator's verdicts", "beside")
    @torch.no_grad()
    def verdicts(self) -> Images:
        """Its score for each picture. Higher means more real."""
        pairs = {
            "Real": self.val.batch(slice(12)),
            "Fake": (self.forge(self.fixed[:12], self.asked[:12]), self.asked[:12]),
        }
        scores = {name: self.d(*pair) for name, pair in pairs.items()}
        groups = [tiles(name, pairs[name][0], captions=[f"{s:.2g}" for s in scores[name].tolist()]) for name in pairs]
        words = (
            f"It scores real pictures {scores['Real'].mean():.2g} on average, and fakes {scores['Fake'].mean():.2g}."
        )
        return Images(description=words, groups=groups)

    @probe("A walk through the noise", size=1.6)
    def walk(self, ask: Walk) -> Images:
        """Small steps in the noise are small changes in the picture."""
        start, end = torch.randn(2, 2, 1, self.params.latent, generator=generator(ask.path, "walk"))
        angle = torch.linspace(0, torch.pi / 2, 11)[:, None]  # along an arc, since a straight line passes near zero
        y = (ask.label + torch.arange(2).repeat_interleave(11)) % len(self.classes)
        pictures = self.forge((start * angle.cos() + end * angle.sin()).flatten(0, 1), y)
        return Images(description="Two walks of eleven steps.", groups=[tiles("", pictures, across=11)])

    @view("Is it copying?")
    def neighbours(self) -> Images:
        """Fakes, above the training pictures most like them."""
        fake = self.forge(self.fixed[:6], self.asked[2:8])
        pictures = torch.cat([fake, self.train.batch(likeness.nearest(self.dataset, fake))[0]])
        return Images(description="Six fakes above their nearest neighbours.", groups=[tiles("", pictures, across=6)])

    @view("Classes made", size=0.9)
    def made(self) -> Bars:
        """By each fake's nearest training picture."""
        counts = (
            likeness.reference(self.dataset)[2][likeness.nearest(self.dataset, self.forge(self.fixed, self.asked))]
            .bincount(minlength=10)
            .tolist()
        )
        return Bars(
            description=f"Of {MEASURED} fakes, the classes have {counts}.",
            labels=self.classes,
            values=counts,
            scale="size",
        )

    @classmethod
    def diagnose(cls, params: ImageGanParams, history: History) -> Iterator[Diagnosis | None]:
        diversity = history.values("diversity", 3)
        if history.step >= 300 and params.generator_turns and params.learning_rate and max(diversity) < 0.6:
            message = f"Mode collapse: the fakes vary only {diversity[-1]:.0%} as much as real pictures do."
            yield Diagnosis("mode-collapse", message, "Raise the discriminator's rate, or lower the generator's.")

    @classmethod
    def explain_divergence(cls, params: ImageGanParams) -> Diagnosis:
        return diagnoses.divergence(max(params.learning_rate, params.discriminator_rate))
