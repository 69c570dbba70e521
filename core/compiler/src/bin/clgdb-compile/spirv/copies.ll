; Copies and fills of any length. The copy goes downwards if its target lies above its source.

define void @__translate_copy(ptr addrspace(4) %to, ptr addrspace(4) %from, i64 %size) {
start:
  %is_downwards = icmp ugt ptr addrspace(4) %to, %from
  br label %test
test:
  %done = phi i64 [ 0, %start ], [ %next, %step ]
  %has_more = icmp ult i64 %done, %size
  br i1 %has_more, label %step, label %end
step:
  %next = add i64 %done, 1
  %from_end = sub i64 %size, %next
  %index = select i1 %is_downwards, i64 %from_end, i64 %done
  %source = getelementptr i8, ptr addrspace(4) %from, i64 %index
  %target = getelementptr i8, ptr addrspace(4) %to, i64 %index
  %byte = load i8, ptr addrspace(4) %source
  store i8 %byte, ptr addrspace(4) %target
  br label %test
end:
  ret void
}

define void @__translate_fill(ptr addrspace(4) %to, i8 %byte, i64 %size) {
start:
  br label %test
test:
  %done = phi i64 [ 0, %start ], [ %next, %step ]
  %has_more = icmp ult i64 %done, %size
  br i1 %has_more, label %step, label %end
step:
  %next = add i64 %done, 1
  %target = getelementptr i8, ptr addrspace(4) %to, i64 %done
  store i8 %byte, ptr addrspace(4) %target
  br label %test
end:
  ret void
}
