"""descent.descend, run by the compiled trainer in float32 and without the GIL."""

import ctypes
from ctypes import c_double, c_int64, c_uint64, c_void_p

import numpy as np

from kilonet.learn import losses
from kilonet.learn.chance import dropout_threshold
from kilonet.learn.descent import History
from kilonet.learn.library import trainer_library
from kilonet.learn.network import Batch, Network
from kilonet.learn.settings import Settings
from kilonet.progress import Progress, silent

# In the order of trainer.c's enums.
ACTIVATIONS = ("relu", "sigmoid", "tanh", "identity", "step")
LOSSES = (losses.cross_entropy, losses.squared_error, losses.sigmoid_squared_error)
OPTIMIZERS = {"sgd": 0, "full-batch": 0, "momentum": 1, "adam": 2}
WORK_PER_CALL = 5e8  # weights x rows: some hundredths of a second, so that Ctrl-C is heard

_FIELDS = (
    (c_int64, "layers activation loss optimizer batch_size epochs shuffle patience"),
    (c_int64, "train_rows validation_rows lasso_group anneal dropout_below"),
    (c_uint64, "seed"),
    (c_double, "learning_rate l2 weight_decay lasso dropout_gain"),
    (c_void_p, "widths train validation parameters train_losses validation_losses memory"),
    (c_int64, "epoch best_epoch finished"),
    (c_double, "first_loss"),
)


class _Job(ctypes.Structure):
    _fields_ = [(name, kind) for kind, names in _FIELDS for name in names.split()]


def descend_compiled(
    network: Network,
    loss: losses.Loss,
    train: Batch,
    validation: Batch | None,
    settings: Settings,
    seed: int,
    progress: Progress = silent,
) -> History:
    library = trainer_library(progress)
    with np.errstate(over="ignore"):
        arrays = {
            "widths": np.array(network.widths, np.int64),
            "train": _table(train),
            "validation": _table(validation or train[:0]),
            "parameters": network.parameters.astype(np.float32),
            "train_losses": np.zeros(settings.epochs),
            "validation_losses": np.zeros(settings.epochs),
        }
    job = _Job(
        layers=len(network.weights),
        activation=ACTIVATIONS.index(network.activation),
        loss=LOSSES.index(loss),
        optimizer=OPTIMIZERS[settings.optimizer],
        batch_size=settings.rows_per_step(len(train)),
        epochs=settings.epochs,
        shuffle=bool(settings.shuffle),
        patience=settings.patience if settings.early_stopping else 0,
        train_rows=len(train),
        validation_rows=len(validation or ()),
        lasso_group=settings.lasso_group,
        anneal=settings.anneal,
        dropout_below=dropout_threshold(settings.dropout),
        seed=seed,
        learning_rate=settings.learning_rate,
        l2=settings.l2,
        weight_decay=settings.weight_decay,
        lasso=settings.lasso,
        dropout_gain=1 / (1 - settings.dropout),
        **{name: array.ctypes.data for name, array in arrays.items()},
    )
    library.memory_needed.restype = c_int64
    memory = np.zeros(library.memory_needed(ctypes.byref(job)), np.uint8)
    job.memory = memory.ctypes.data
    library.start(ctypes.byref(job))
    step_work = (network.parameters.size + 200) * max(job.batch_size, 32)
    while not job.finished:
        library.advance(ctypes.byref(job), c_int64(max(1, int(WORK_PER_CALL / step_work))))
        progress("Training", job.epoch / settings.epochs)
    with np.errstate(invalid="ignore"):
        network.parameters[:] = arrays["parameters"]
    return History(
        job.first_loss,
        tuple(arrays["train_losses"][: job.epoch].tolist()),
        tuple(arrays["validation_losses"][: job.epoch if validation else 0].tolist()),
        job.best_epoch or job.epoch,
    )


def _table(batch: Batch) -> np.ndarray:
    inputs, outputs = batch.x.shape[1], batch.targets.shape[1]
    table = np.empty((len(batch), inputs + outputs + 1), np.float32)
    table[:, :inputs], table[:, inputs:-1], table[:, -1] = batch.x, batch.targets, batch.importance
    return table
