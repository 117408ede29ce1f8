// The API's JSON, as /docs describes it.

/**
 * @typedef {Record<string, any>} Values
 * @typedef {import("preact").ComponentChildren} Children
 *
 * @typedef {{
 *   type?: string, title: string, description: string, default: any, enum?: any[], items?: Field,
 *   prefixItems?: Field[], $ref?: string,
 *   minimum?: number, maximum?: number, minItems?: number, maxItems?: number, maxLength?: number,
 *   "x-group"?: string, "x-main"?: boolean, "x-live"?: boolean, "x-log-from"?: number,
 *   "x-when"?: Record<string, any[]>, "x-labels"?: Record<string, string>, "x-clears"?: string[],
 *   "x-widget"?: string, "x-uploads"?: string, anyOf?: Field[],
 * }} Field
 * @typedef {{properties: Record<string, Field>, $defs?: Record<string, Schema>}} Schema
 * @typedef {{id: string, title: string, caption: string, place: string, size: number, input: Schema,
 *   controls: Record<string, string>}} Feature
 * @typedef {{id: string, title: string, description: string, chart: string | null, final: boolean,
 *   share: boolean}} Metric
 * @typedef {{id: string, title: string, description: string, params: Values}} Preset
 * @typedef {{id: string, title: string, params: Schema, presets: Preset[], metrics: Metric[], views: Feature[],
 *   probes: Feature[], actions: Feature[], pace: number | null, instant: boolean, source_lab: string | null,
 *   thumbnails: Record<string, Record<string, View>>}} Lab
 *
 * @typedef {{id: string, message: string, fix: string}} Diagnosis
 * @typedef {{id: string, lab: string, name: string | null, status: string, step: number, epoch: number | null,
 *   params: Values, speed: number | null, metrics: Record<string, number | null>, diagnoses: Diagnosis[],
 *   error: string | null, created: string, seconds: number}} Run
 * @typedef {Record<string, {step: number[], value: (number | null)[]}>} Curves
 * @typedef {{id: string, name: string, kind: string, target: string | null, rows: number, notes: string[], sample: string[][],
 *   columns: {name: string, type: string, missing: number, labels: string[], identifier: boolean}[]}} Dataset
 * @typedef {{step: number, values: Values, action: string | null}} Edit
 *
 * @typedef {{dtype: "int8" | "float32", shape: number[], scale: number, data: string}} Packed
 * @typedef {{label: string, xy: Packed, values: Packed, arrows: Packed | null, held_out: boolean}} Points
 * @typedef {{kind: "plane", description: string, extent: number, ticks: number[], axes: string[], classes: string[],
 *   field: Packed | null, points: Points[], lines: Packed | null}} Plane
 * @typedef {{label: string, nodes: {id: string, label: string, on: boolean}[], maps: Packed, peaks: number[],
 *   weights: Packed | null, biases: Packed | null}} GraphLayer
 * @typedef {{kind: "graph", description: string, layers: GraphLayer[], parameters: number}} Graph
 * @typedef {{kind: "bars", description: string, labels: string[], values: (number | null)[],
 *   scale: "probability" | "share" | "signed" | "size" | "log"}} Bars
 * @typedef {{label: string, pixels: Packed, signed: boolean, captions: string[], picks: Values[],
 *   selected: number | null, across: number | null, box: number[] | null, cursor: boolean, size: number}} Tiles
 * @typedef {{kind: "images", description: string, groups: Tiles[], direction: string, note: string}} Images
 * @typedef {{kind: "heatmap", description: string, rows: string[], columns: string[], axes: string[],
 *   values: Packed, shades: Packed}} Heatmap
 * @typedef {{kind: "tokens", description: string, range: number[] | null, unit: string, aligned: boolean, note: string,
 *   passages: {label: string, given: string, text: string, values: (number | null)[] | null}[]}} Tokens
 * @typedef {{kind: "lines", description: string, axes: string[], marks: Record<string, number>,
 *   lines: {label: string, x: number[], y: number[]}[]}} Lines
 * @typedef {{kind: "table", description: string, columns: string[], rows: string[][], editable: boolean}} Table
 * @typedef {Plane | Graph | Bars | Images | Heatmap | Tokens | Lines | Table} View
 * @typedef {{view?: View, error?: string, step?: number, edits?: number}} Frame
 */

/**
 * What every kind of view is given. Without an experiment it is a bare picture, as on the home page.
 * @template V
 * @typedef {{view: V, feature?: Feature, experiment?: import("./experiment.js").Experiment}} ViewProps
 */

export {};
