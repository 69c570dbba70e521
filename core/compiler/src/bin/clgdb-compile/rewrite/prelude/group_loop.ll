; Runs each work-item of a group in turn: to its end, or in a kernel that has been cut, to its next barrier.

declare void @clgdb.one_item()

define void @${entry}() {
start:
  %item = call ptr @__clgdb_item()
  %x_field = getelementptr i8, ptr %item, i64 ${Item.local_id}
  %y_field = getelementptr i64, ptr %x_field, i64 1
  %z_field = getelementptr i64, ptr %x_field, i64 2
  %index_field = getelementptr i8, ptr %item, i64 ${Item.index}
  %width = call i64 @_Z14get_local_sizej(i32 0)
  %height = call i64 @_Z14get_local_sizej(i32 1)
  %depth = call i64 @_Z14get_local_sizej(i32 2)
  br label %row
row:
  %y = phi i64 [ 0, %start ], [ %next_y, %row_done ]
  %z = phi i64 [ 0, %start ], [ %next_z, %row_done ]
  %first = phi i64 [ 0, %start ], [ %next_first, %row_done ]
  store i64 %y, ptr %y_field
  store i64 %z, ptr %z_field
  br label %one
one:
  %x = phi i64 [ 0, %row ], [ %next_x, %one ]
  %index = add i64 %first, %x
  store i64 %index, ptr %index_field
  store i64 %x, ptr %x_field
  call void @clgdb.one_item() alwaysinline
  %next_x = add i64 %x, 1
  %more_items = icmp ult i64 %next_x, %width
  br i1 %more_items, label %one, label %row_done, !llvm.loop !3
row_done:
  %next_first = add i64 %first, %width
  %y_after = add i64 %y, 1
  %plane_done = icmp eq i64 %y_after, %height
  %next_y = select i1 %plane_done, i64 0, i64 %y_after
  %carry = zext i1 %plane_done to i64
  %next_z = add i64 %z, %carry
  %more_rows = icmp ult i64 %next_z, %depth
  br i1 %more_rows, label %row, label %done
done:
  ret void
}

!3 = distinct !{!3, !{!"llvm.loop.unroll.disable"}}
