"""Runs beside TensorRT for RTX. Parses each model and builds its engine, which needs no GPU."""

import json
import sys
from pathlib import Path

import tensorrt_rtx as trt


class Log(trt.ILogger):
    def __init__(self):
        super().__init__()
        self.errors = []

    def log(self, severity, message):
        if severity in (trt.ILogger.ERROR, trt.ILogger.INTERNAL_ERROR):
            self.errors.append(message)


def try_model(path, shapes, log):
    """`shapes` has the smallest, the usual and the largest of each open input."""
    builder = trt.Builder(log)
    network = builder.create_network(0)
    parser = trt.OnnxParser(network, log)
    log.errors.clear()
    if not parser.parse_from_file(path):
        return {"builds": False, "words": " ".join(str(parser.get_error(i)) for i in range(parser.num_errors))}
    config = builder.create_builder_config()
    if shapes:
        profile = builder.create_optimization_profile()
        for name, (smallest, usual, largest) in shapes.items():
            profile.set_shape(name, smallest, usual, largest)
        config.add_optimization_profile(profile)
    return {"builds": builder.build_serialized_network(network, config) is not None, "words": " ".join(log.errors)}


if __name__ == "__main__":
    exchange = Path(sys.argv[1])
    shared_log = Log()
    jobs = json.loads(exchange.read_text())
    exchange.write_text(json.dumps({name: try_model(**job, log=shared_log) for name, job in jobs.items()}))
