// The renderer for each kind of view.

import { html } from "../ui.js";
import { Bars } from "./bars.js";
import { Graph } from "./graph.js";
import { Heatmap } from "./heatmap.js";
import { Images } from "./images.js";
import { Lines } from "./lines.js";
import { Plane } from "./plane.js";
import { Table } from "./table.js";
import { Tokens } from "./tokens.js";

/**
 * @typedef {import("./bars.js").View | import("./graph.js").View | import("./heatmap.js").View
 *   | import("./images.js").View | import("./lines.js").View | import("./plane.js").View
 *   | import("./table.js").View | import("./tokens.js").View} View
 */

/** @param {import("../types.js").ViewProps<View>} props */
export function Picture(props) {
  const kinds = {
    bars: Bars,
    graph: Graph,
    heatmap: Heatmap,
    images: Images,
    lines: Lines,
    plane: Plane,
    table: Table,
    tokens: Tokens,
  };
  return html`<${kinds[props.view.kind]} ...${props} />`;
}
