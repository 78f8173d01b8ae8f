// Links the webpack chunks in the script before this one, and takes the two classes from them.

const { Graph, Sigma } = (() => {
  const sources = Object.assign({}, ...self.webpackChunkipysigma.map(([, modules]) => modules));
  const loaded = {};
  function load(name) {
    if (!loaded[name]) {
      const module = (loaded[name] = { exports: {} });
      sources[name].call(module.exports, module, module.exports, load);
    }
    return loaded[name].exports;
  }
  return {
    Graph: load("./node_modules/graphology/dist/graphology.umd.min.js"),
    Sigma: load("./node_modules/sigma/index.js").Sigma,
  };
})();
