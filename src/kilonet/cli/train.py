"""The train command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from kilonet.cli import options as shared
from kilonet.cli.console import progress_display, show_shipment
from kilonet.cli.options import option
from kilonet.errors import InputError


def train(
    logs: shared.Logs,
    target: Annotated[list[str] | None, option("The column to predict.", "COL")] = None,
    target_from_filename: shared.FromFilename = False,
    target_from_folder: shared.FromFolder = False,
    name_pattern: shared.NamePattern = None,
    labels: shared.Labels = None,
    label_times: shared.LabelTimes = None,
    fill: shared.Fill = None,
    inputs: Annotated[list[str] | None, option("Use only these columns.", "COL,...")] = None,
    ignore: Annotated[list[str] | None, option("Leave these columns out.", "COL,...")] = None,
    test: Annotated[list[Path] | None, option("Score on this log. Repeatable.", "FILE")] = None,
    test_labels: shared.TestLabels = None,
    group: shared.Group = None,
    task: Annotated[
        str | None, option("[default: by the target]", "classify|regress|anomaly")
    ] = None,
    normal: Annotated[list[str] | None, option("The target's healthy value.", "VALUE")] = None,
    false_alarms: Annotated[
        float | None, option("Healthy rows that may be flagged. [default: 0.01]", "SHARE")
    ] = None,
    limit: Annotated[
        list[str] | None, option("A sensor's physical range. Repeatable.", "COL=LOW:HIGH")
    ] = None,
    window: shared.Window = None,
    layout: shared.Layout = None,
    hop: Annotated[int | None, option("Samples between answers. [default: half]", "N")] = None,
    rate: shared.Rate = None,
    features: Annotated[list[str] | None, option("Only these kinds.", "rms,bands,...")] = None,
    hidden: Annotated[
        str | None, option("The hidden layers' widths, or none. [default: searched]", "20,10")
    ] = None,
    effort: Annotated[
        str, Option(help="How much work to spend on learning.", metavar="quick|normal|thorough")
    ] = "normal",
    activation: Annotated[
        str | None, option("relu, sigmoid, tanh, identity, step.", "NAME")
    ] = None,
    loss: Annotated[str | None, option("cross-entropy or mse.", "NAME")] = None,
    optimizer: Annotated[str | None, option("adam, sgd, momentum or full-batch.", "NAME")] = None,
    learning_rate: Annotated[float | None, option("A constant step size.", "RATE")] = None,
    batch_size: Annotated[int | None, option("Rows to a step.", "N")] = None,
    epochs: Annotated[int | None, option("The most passes over the rows.", "N")] = None,
    init: Annotated[
        str | None, option("he, xavier, zeros, constant:VALUE or normal:SPREAD.", "RULE")
    ] = None,
    l2: Annotated[float | None, option("The penalty on squared weights.", "STRENGTH")] = None,
    dropout: Annotated[float | None, option("Neurons silenced at each step.", "SHARE")] = None,
    seed: Annotated[int, Option(help="The same seed gives the same bytes.", metavar="N")] = 0,
    normalize: Annotated[bool, Option(help="Scale the inputs for learning.")] = True,
    shuffle: Annotated[bool, Option(help="Reorder the rows each epoch.")] = True,
    early_stopping: Annotated[bool, Option(help="Keep the epoch that validates best.")] = True,
    chip: shared.Chip = None,
    precision: shared.Precision = None,
    optimize: shared.Optimize = None,
    max_flash: shared.MaxFlash = None,
    max_ram: shared.MaxRam = None,
    max_cycles: shared.MaxCycles = None,
    name: shared.Name = None,
    out: shared.Out = None,
    formats: shared.Format = None,
    as_json: shared.Json = False,
    columns: shared.Columns = None,
    separator: shared.Separator = None,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
) -> None:
    """Train on logs, write the C, prove it and measure it."""
    from kilonet import pipeline
    from kilonet.codegen import model_name
    from kilonet.data.schema import Selection
    from kilonet.pipeline.windowing import WindowOptions
    from kilonet.search.budget import Goal

    if window is None and (hop is not None or (rate is not None and not labels) or features):
        raise InputError("--hop, --rate and --features describe windows. Give --window too.")
    if false_alarms is not None and task != "anomaly":
        raise InputError("--false-alarms is for anomaly models. Give --task anomaly too.")
    if test_labels and not (test and labels):
        raise InputError(
            "--test-labels is for --test what --labels is for the logs. Give both too."
        )
    source = shared.label_source(
        target_from_filename,
        target_from_folder,
        name_pattern,
        labels,
        test_labels,
        label_times,
        rate,
    )
    data = pipeline.DataOptions(
        Selection(tuple(target or ()), tuple(inputs or ()), tuple(ignore or ()), group, task),
        shared.read_options(columns, separator, decimal, encoding, sheet),
        tuple(test or ()),
        shared.parse_limits(limit),
        shared.parse_form(source, fill, layout, window),
        None if window is None else WindowOptions(window, hop, rate, tuple(features or ())),
        tuple(normal or ()),
    )
    learning = pipeline.LearningOptions(
        hidden=shared.parse_hidden(hidden),
        activation=activation,
        loss=loss,
        optimizer=optimizer,
        learning_rate=learning_rate,
        batch_size=batch_size,
        epochs=epochs,
        init=init,
        l2=l2,
        dropout=dropout,
        effort=effort,
        false_alarms=0.01 if false_alarms is None else false_alarms,
        seed=seed,
        normalize=normalize,
        shuffle=shuffle,
        early_stopping=early_stopping,
    )
    name = model_name(name or Path(logs[0].absolute().name.removesuffix(".gz")).stem)
    budget = shared.parse_budget(max_flash, max_ram, max_cycles)
    goal = Goal(chip or "cortex-m4f", precision, optimize, budget)
    extras = shared.parse_formats(formats)
    delivery = pipeline.Delivery(name, out or Path("build", name), goal, extras=extras)
    with progress_display() as progress:
        shipment = pipeline.train(logs, data, learning, delivery, progress)
    show_shipment(shipment, as_json)
