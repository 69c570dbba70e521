; ModuleID = '-'
source_filename = "-"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
@text = dso_local addrspace(2) constant [8 x i8] c"a\22b, (c\00", align 1, !dbg !0
@k.m = internal addrspace(3) global i32 undef, align 4, !dbg !5
; Function Attrs: convergent noinline norecurse nounwind optnone uwtable
define dso_local spir_kernel void @k(ptr addrspace(1) noundef align 16 %n, ptr addrspace(3) noundef align 4 %l, <2 x i32> noundef %v) #0 !dbg !7 !kernel_arg_addr_space !44 !kernel_arg_access_qual !45 !kernel_arg_type !46 !kernel_arg_base_type !47 !kernel_arg_type_qual !48 !kernel_arg_name !49 {
entry:
  %n.addr = alloca ptr addrspace(1), align 8
  %l.addr = alloca ptr addrspace(3), align 8
  %v.addr = alloca <2 x i32>, align 8
  %i = alloca i32, align 4
  store ptr addrspace(1) %n, ptr %n.addr, align 8
  call void @llvm.dbg.declare(metadata ptr %n.addr, metadata !50, metadata !DIExpression()), !dbg !51
  store ptr addrspace(3) %l, ptr %l.addr, align 8
  call void @llvm.dbg.declare(metadata ptr %l.addr, metadata !52, metadata !DIExpression()), !dbg !53
  store <2 x i32> %v, ptr %v.addr, align 8
  call void @llvm.dbg.declare(metadata ptr %v.addr, metadata !54, metadata !DIExpression()), !dbg !55
  call void @llvm.dbg.declare(metadata ptr %i, metadata !56, metadata !DIExpression()), !dbg !58
  store i32 0, ptr %i, align 4, !dbg !58
  br label %for.cond, !dbg !59
for.cond:                                         ; preds = %for.inc, %entry
  %0 = load i32, ptr %i, align 4, !dbg !60
  %1 = load <2 x i32>, ptr %v.addr, align 8, !dbg !62
  %2 = extractelement <2 x i32> %1, i64 0, !dbg !62
  %cmp = icmp slt i32 %0, %2, !dbg !63
  br i1 %cmp, label %for.body, label %for.end, !dbg !64
for.body:                                         ; preds = %for.cond
  %3 = load i32, ptr addrspace(3) @k.m, align 4, !dbg !65
  %4 = load i32, ptr %i, align 4, !dbg !66
  %idxprom = sext i32 %4 to i64, !dbg !67
  %arrayidx = getelementptr inbounds [8 x i8], ptr addrspace(2) @text, i64 0, i64 %idxprom, !dbg !67
  %5 = load i8, ptr addrspace(2) %arrayidx, align 1, !dbg !67
  %conv = sext i8 %5 to i32, !dbg !67
  %add = add nsw i32 %3, %conv, !dbg !68
  %6 = load ptr addrspace(3), ptr %l.addr, align 8, !dbg !69
  %7 = load i32, ptr %i, align 4, !dbg !70
  %idxprom1 = sext i32 %7 to i64, !dbg !69
  %arrayidx2 = getelementptr inbounds i32, ptr addrspace(3) %6, i64 %idxprom1, !dbg !69
  store i32 %add, ptr addrspace(3) %arrayidx2, align 4, !dbg !71
  br label %for.inc, !dbg !69
for.inc:                                          ; preds = %for.body
  %8 = load i32, ptr %i, align 4, !dbg !72
  %inc = add nsw i32 %8, 1, !dbg !72
  store i32 %inc, ptr %i, align 4, !dbg !72
  br label %for.cond, !dbg !73, !llvm.loop !74
for.end:                                          ; preds = %for.cond
  ret void, !dbg !76
}
; Function Attrs: nocallback nofree nosync nounwind readnone speculatable willreturn
declare void @llvm.dbg.declare(metadata, metadata, metadata) #1
attributes #0 = { convergent noinline norecurse nounwind optnone uwtable "frame-pointer"="all" "min-legal-vector-width"="64" "target-cpu"="x86-64" "target-features"="+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" "uniform-work-group-size"="true" }
attributes #1 = { nocallback nofree nosync nounwind readnone speculatable willreturn }
!llvm.dbg.cu = !{!2}
!llvm.module.flags = !{!36, !37, !38, !39, !40, !41, !42}
!opencl.ocl.version = !{!43}
!0 = !DIGlobalVariableExpression(var: !1, expr: !DIExpression())
!1 = distinct !DIGlobalVariable(name: "text", scope: !2, file: !8, line: 2, type: !32, isLocal: false, isDefinition: true)
!2 = distinct !DICompileUnit(language: DW_LANG_OpenCL, file: !3, isOptimized: false, runtimeVersion: 0, emissionKind: FullDebug, globals: !4, splitDebugInlining: false, nameTableKind: None)
!3 = !DIFile(filename: "-", directory: "/")
!4 = !{!0, !5}
!5 = !DIGlobalVariableExpression(var: !6, expr: !DIExpression())
!6 = distinct !DIGlobalVariable(name: "m", scope: !7, file: !8, line: 3, type: !18, isLocal: true, isDefinition: true)
!7 = distinct !DISubprogram(name: "k", scope: !8, file: !8, line: 3, type: !9, scopeLine: 3, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !2, retainedNodes: !31)
!8 = !DIFile(filename: "<stdin>", directory: "/")
!9 = !DISubroutineType(cc: DW_CC_LLVM_OpenCLKernel, types: !10)
!10 = !{null, !11, !17, !29}
!11 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !12, size: 64)
!12 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !13)
!13 = !DIDerivedType(tag: DW_TAG_typedef, name: "node", file: !8, line: 1, baseType: !14)
!14 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "node", file: !8, line: 1, size: 384, elements: !15)
!15 = !{!16, !19}
!16 = !DIDerivedType(tag: DW_TAG_member, name: "next", scope: !14, file: !8, line: 1, baseType: !17, size: 64)
!17 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !18, size: 64)
!18 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!19 = !DIDerivedType(tag: DW_TAG_member, name: "at", scope: !14, file: !8, line: 1, baseType: !20, size: 256, offset: 128)
!20 = !DICompositeType(tag: DW_TAG_array_type, baseType: !21, size: 256, elements: !27)
!21 = !DIDerivedType(tag: DW_TAG_typedef, name: "float3", file: !22, line: 184, baseType: !23)
!22 = !DIFile(filename: "opencl-c-base.h", directory: "")
!23 = !DICompositeType(tag: DW_TAG_array_type, baseType: !24, size: 128, flags: DIFlagVector, elements: !25)
!24 = !DIBasicType(name: "float", size: 32, encoding: DW_ATE_float)
!25 = !{!26}
!26 = !DISubrange(count: 3)
!27 = !{!28}
!28 = !DISubrange(count: 2)
!29 = !DIDerivedType(tag: DW_TAG_typedef, name: "int2", file: !22, line: 163, baseType: !30)
!30 = !DICompositeType(tag: DW_TAG_array_type, baseType: !18, size: 64, flags: DIFlagVector, elements: !27)
!31 = !{}
!32 = !DICompositeType(tag: DW_TAG_array_type, baseType: !33, size: 64, elements: !34)
!33 = !DIBasicType(name: "char", size: 8, encoding: DW_ATE_signed_char)
!34 = !{!35}
!35 = !DISubrange(count: 8)
!36 = !{i32 7, !"Dwarf Version", i32 4}
!37 = !{i32 2, !"Debug Info Version", i32 3}
!38 = !{i32 1, !"wchar_size", i32 4}
!39 = !{i32 7, !"PIC Level", i32 2}
!40 = !{i32 7, !"PIE Level", i32 2}
!41 = !{i32 7, !"uwtable", i32 2}
!42 = !{i32 7, !"frame-pointer", i32 2}
!43 = !{i32 1, i32 2}
!44 = !{i32 1, i32 3, i32 0}
!45 = !{!"none", !"none", !"none"}
!46 = !{!"node*", !"int*", !"int2"}
!47 = !{!"struct node*", !"int*", !"int __attribute__((ext_vector_type(2)))"}
!48 = !{!"const", !"", !""}
!49 = !{!"n", !"l", !"v"}
!50 = !DILocalVariable(name: "n", arg: 1, scope: !7, file: !8, line: 3, type: !11)
!51 = !DILocation(line: 3, column: 34, scope: !7)
!52 = !DILocalVariable(name: "l", arg: 2, scope: !7, file: !8, line: 3, type: !17)
!53 = !DILocation(line: 3, column: 48, scope: !7)
!54 = !DILocalVariable(name: "v", arg: 3, scope: !7, file: !8, line: 3, type: !29)
!55 = !DILocation(line: 3, column: 56, scope: !7)
!56 = !DILocalVariable(name: "i", scope: !57, file: !8, line: 3, type: !18)
!57 = distinct !DILexicalBlock(scope: !7, file: !8, line: 3, column: 74)
!58 = !DILocation(line: 3, column: 83, scope: !57)
!59 = !DILocation(line: 3, column: 79, scope: !57)
!60 = !DILocation(line: 3, column: 90, scope: !61)
!61 = distinct !DILexicalBlock(scope: !57, file: !8, line: 3, column: 74)
!62 = !DILocation(line: 3, column: 94, scope: !61)
!63 = !DILocation(line: 3, column: 92, scope: !61)
!64 = !DILocation(line: 3, column: 74, scope: !57)
!65 = !DILocation(line: 3, column: 111, scope: !61)
!66 = !DILocation(line: 3, column: 120, scope: !61)
!67 = !DILocation(line: 3, column: 115, scope: !61)
!68 = !DILocation(line: 3, column: 113, scope: !61)
!69 = !DILocation(line: 3, column: 104, scope: !61)
!70 = !DILocation(line: 3, column: 106, scope: !61)
!71 = !DILocation(line: 3, column: 109, scope: !61)
!72 = !DILocation(line: 3, column: 100, scope: !61)
!73 = !DILocation(line: 3, column: 74, scope: !61)
!74 = distinct !{!74, !64, !75}
!75 = !DILocation(line: 3, column: 121, scope: !57)
!76 = !DILocation(line: 3, column: 124, scope: !7)
