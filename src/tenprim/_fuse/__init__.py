"""`tp.fuse`: runs a NumPy program with recorders in place of its arrays.

A recorder (`recorder`) stands for real memory or for a pending value (`tape`). Large elementwise
work stays pending (`pending`) until something needs it or would overwrite what it reads. That work
is then one segment (`segments`), which runs by a plan that is made once for its form, whatever the
sizes. Everything else runs at once (`handing`): as tenprim's function if a row or one of the
`spellings` stands for it (`protocols`), and otherwise as NumPy's own.
"""
