"""descent.descend, run by the compiled trainer in float32 and without the GIL."""

import ctypes
from ctypes import c_int64

import numpy as np

from kilonet.graph.ops import ACTIVATIONS
from kilonet.learn import losses
from kilonet.learn.descent import History
from kilonet.learn.job import CHOICES, TrainerJob
from kilonet.learn.library import trainer_library
from kilonet.learn.network import Batch, Network
from kilonet.learn.optimizers import OPTIMIZERS
from kilonet.learn.random_generator import dropout_threshold
from kilonet.learn.settings import Settings
from kilonet.progress import Progress, silent

WORK_PER_CALL = 5e8  # weights x rows: some hundredths of a second, so that Ctrl-C is heard
ROW_OVERHEAD, LEAST_BATCH = 200, 32  # in weights and in rows: a tiny step still takes time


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
    job = TrainerJob(
        layers=len(network.weights),
        activation=list(ACTIVATIONS).index(network.activation),
        loss=losses.LOSSES.index(loss),
        optimizer=CHOICES["optimizer"].index(OPTIMIZERS[settings.optimizer].__name__),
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
        **{name: np.ctypeslib.as_ctypes(array.reshape(-1)) for name, array in arrays.items()},
    )
    library.memory_needed.restype = c_int64
    memory = np.zeros(library.memory_needed(ctypes.byref(job)), np.uint8)
    job.memory = memory.ctypes.data
    library.start(ctypes.byref(job))
    step_work = (network.parameters.size + ROW_OVERHEAD) * max(job.batch_size, LEAST_BATCH)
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
