// The renderer for each kind of view.

import { html } from "../ui.js";
import { Bars } from "./bars.js";
import { Graph } from "./graph.js";
import { Plane } from "./plane.js";

const KINDS = { bars: Bars, graph: Graph, plane: Plane };

/** @param {import("../types.js").ViewProps<import("../types.js").View>} props */
export const Picture = (props) => html`<${KINDS[props.view.kind]} ...${props} />`;
