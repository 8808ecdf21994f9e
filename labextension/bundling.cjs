// By default a module's id is a hash of its path, so each clone would build other files.
module.exports = { optimization: { moduleIds: "natural", chunkIds: "natural" } };
