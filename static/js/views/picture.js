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

/** @param {import("../types.js").ViewProps<import("../types.js").View>} props */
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
