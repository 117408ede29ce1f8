import { base } from "../api.js";

Reflect.get(window, "SwaggerUIBundle")({ url: `${base}/openapi.json`, dom_id: "#swagger", validatorUrl: null });
