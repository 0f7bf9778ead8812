"""The public functions and the engines behind them: shapes, dtypes, planning and threads."""
