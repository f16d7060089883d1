from graphlib import TopologicalSorter

import grimp


def test_no_module_imports_itself_by_any_way():
    """Imports inside functions and under TYPE_CHECKING count too."""
    graph = grimp.build_graph("hushtrail", exclude_type_checking_imports=False, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 100
