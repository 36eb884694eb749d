// Takes the place of the `debug` package in the bundle.
const logger = (namespace) => Object.assign(() => {}, { namespace, enabled: false, extend: logger });
module.exports = Object.assign(logger, { formatters: {} });
