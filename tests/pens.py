"""Drawings, as a person makes them with a mouse: strokes of points in the unit square."""

import base64
import io
import math

from PIL import Image, ImageDraw

DIGITS = {
    0: [[(0.5 + 0.3 * math.cos(t / 3), 0.5 + 0.48 * math.sin(t / 3)) for t in range(20)]],
    1: [[(0.55, 0), (0.45, 1)]],
    4: [[(0.3, 0), (0.15, 0.55), (0.85, 0.52)], [(0.7, 0.05), (0.62, 1)]],
    7: [[(0.15, 0.05), (0.85, 0.03), (0.4, 1)]],
}
SCRIBBLE = [[(0, 0), (1, 1)], [(0, 1), (1, 0)], [(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]]


def picture(strokes, left=20, top=20, size=220, ink="black", paper="white", mode="RGB"):
    image = Image.new(mode, (280, 280), paper)
    for stroke in strokes:
        points = [(left + size * x, top + size * y) for x, y in stroke]
        ImageDraw.Draw(image).line(points, ink, width=max(8, size // 10), joint="curve")
    return image


def encoded(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return base64.b64encode(file.getvalue()).decode()


def drawn(*arguments):
    return encoded(picture(*arguments))
