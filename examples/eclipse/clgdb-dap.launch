<?xml version="1.0" encoding="UTF-8" standalone="no"?>
<!-- LSP4E's Debug Adapter Launcher, with `clgdb dap`. Set the program's path in the first value. -->
<launchConfiguration type="org.eclipse.lsp4e.debug.launchType">
    <stringAttribute key="org.eclipse.lsp4e.debug.model.ATTR_DSP_PARAM" value='{"request": "launch", "program": "/path/to/app", "args": []}'/>
    <stringAttribute key="org.eclipse.lsp4e.debug.model.ATTR_DSP_MODE" value="launch server"/>
    <stringAttribute key="org.eclipse.lsp4e.debug.model.ATTR_DSP_CMD" value="clgdb"/>
    <listAttribute key="org.eclipse.lsp4e.debug.model.ATTR_DSP_ARGS">
        <listEntry value="dap"/>
    </listAttribute>
</launchConfiguration>
