import { expect, it } from "vitest";
import { centreOf, nearest, packSketch, sketchOf, unpackSketches } from "../../../src/adapters/search/sketches.js";
import { randomOf } from "../../bench/corpus.js";

it("tells apart the vectors of a model that puts them all in a narrow cone", async () => {
  const random = randomOf(1);
  const around = (middle: number[], spread: number) => middle.map((value) => value + (random() - 0.5) * spread);
  const axis = around(new Array(100).fill(0), 100);
  const vectors = Array.from({ length: 1000 }, () => around(axis, 1));
  const centre = centreOf(Array.from({ length: 23 }, () => around(axis, 1)));
  const sketches = unpackSketches(
    Buffer.concat(vectors.map((vector, number) => packSketch(number, sketchOf(vector, centre)))),
  );
  for (const number of [0, 500, 999]) {
    expect(await nearest([sketches], sketchOf(around(vectors[number], 0.5), centre), 1)).toMatchObject([{ number }]);
  }
});
